"""The dual solver: box-constrained quadratic programs with one equality constraint. It takes no labels."""
