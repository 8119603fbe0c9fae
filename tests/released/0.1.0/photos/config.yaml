recipe: compact
membership: gaussian
plugins: []
max_rules: 4
max_conditions: 4
select: null
select_kernel: rbf
creation_threshold: 0.2
class_weight: null
sensitivity: null
folds: 0
regularisation: 1.0
learning_rate: 0.08
epochs: 20
steps_per_epoch: null
batch_size: null
seed: 0
trainer:
  accelerator: cpu
data:
  table: features.parquet
  target:
  - diagnosis
  classes: []
  positive:
  - melanoma
  inputs: []
  exclude: []
  categories: []
  id: null
  group: []
  task: null
