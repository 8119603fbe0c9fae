def taught(cases, levels, objective, seed):
    return cases
