# The settings under which checklists.py fits the points of the shipped screening model.
regularisation: 0.2
teacher: false
seed: 0
trainer:
  accelerator: cpu
