# Our recipe on frozen DINOv2-base features, tuned on A→W and D→A. docs/best.md has its accuracy, time and hardware.
# It assumes that the target's classes are about equally common, as Office-31's are.
base: best/office31
backbone: dinov2_base
cluster_rounds: 0
joint_neighbours: 0
neighbours: 10
class_shares: equal
refreshes: 40
eta: 0.3
optimizer: {weight_decay: 0.005}
