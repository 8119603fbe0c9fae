# How the shipped screening model is learned. docs/model-card.md gives the reasons.
max_rules: 12
max_conditions: 4
sensitivity: 0.85
regularisation: 1.4
steps_per_epoch: 60
batch_size: 1024
seed: 0
trainer:
  accelerator: cpu
data:
  target: [diagnosis]
  positive: [melanoma]
  exclude:
    # These follow the magnification and the focus.
    - lesion_size
    - dot_count
    - streak_count
    - network_area
    # Rules on these would have no clinical reading, or the opposite of the usual one.
    - dark_brown_area
    - light_brown_area
    - darkest_pigment
    - blotch_offset
    - grey_mottling
    - white_area
    - red_area
    - regression_area
