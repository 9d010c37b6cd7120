---
bugfixes:
  - A running guest is kept under the time limit that its queue had at its start, after that limit is raised or removed.
