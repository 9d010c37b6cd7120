---
breaking_changes:
  - >-
    ``h_rt_frozen_share`` now defaults to 0, so a guest that has an ``h_rt`` or ``s_rt`` loses none of it. The old
    default of 0.25 killed guests that needed more than three quarters of their limit. To keep the old behaviour, set
    ``h_rt_frozen_share: 0.25``. Guests that are suspended under the old default are resumed by the first pass.
