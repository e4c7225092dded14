# short/office31's recipe, for longer. It has not been run on the real images.
base: short/office31
source: office_home/art
target: office_home/clipart
steps: 1200
reversal_steps: 120
