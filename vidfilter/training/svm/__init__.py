"""The SVM: its kernel, its two solvers and its sigmoid."""
