---
bugfixes:
  - >-
    Dispatch lifts its holds and removes its quota sets even when the state folder's disk is full, and never does so
    twice. ``gridwarden status`` fails while that disk is full.
  - A deletion or a requeue is journalled before it is sent, and is reported as a change even if it cannot be confirmed.
  - A command that takes effect late no longer leaves a job suspended or held for good.
  - A note that could not be written or removed is tried again.
  - Dispatch no longer lifts a person's hold from a later job that has the number of one that it held.
  - A job made with ``qresub`` no longer keeps the tickets or the note of its original.
  - "``gridwarden status``, ``check`` and ``release`` name suspended jobs that carry gridwarden's note and have no entry in the ledger."
  - A ledger with a field that a later release added is read.
