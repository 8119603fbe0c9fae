# The default recipe: one page of short rules. Every setting is shown at its default, to copy from.
recipe: compact
membership: gaussian # or by column: {age: sigmoid, "*": bell}
max_rules: null # the larger of 12 and 3 x classes
max_conditions: 4 # null gives dense rules
class_weight: null # balanced, or a weight for each class
sensitivity: null # such as 0.85: sets the threshold from held-out predictions
regularisation: 1.0
seed: 0
trainer:
  accelerator: auto
