---
# Two cells. List each cell's qmaster and its shadow masters, and no execution hosts.
all:
  children:
    north:
      hosts:
        north1:
        north2: # the shadow master
    south:
      hosts:
        south1:
