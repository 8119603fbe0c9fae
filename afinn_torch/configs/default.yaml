# The default recipe: one page of added rules. The common settings are shown at their defaults, to copy from.
recipe: compact
membership: gaussian # or by column: {age: sigmoid, "*": bell}
max_rules: null # the larger of 20 and 3 x classes
max_conditions: 4
monotonic_cst: {} # such as {age: 1, albumin: -1}
given_rules: [] # such as ["IF age above 65 AND smoker is yes THEN +1"]
class_weight: null # balanced, or a weight for each class
sensitivity: null # such as 0.85: sets the threshold from held-out predictions
regularisation: 1.0
trainer:
  accelerator: auto
