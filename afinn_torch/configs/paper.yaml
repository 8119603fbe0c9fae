# The paper's recipe: nine selected features, dense rules made by a distance threshold, least-mean-squares tuning.
recipe: paper
select: 9 # features kept by SVM-RFE
select_kernel: rbf
creation_threshold: 0.21
max_rules: 150
max_conditions: null
class_weight: balanced
learning_rate: 0.02
epochs: 8
