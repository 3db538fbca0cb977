"""CEL rules (x-kubernetes-validations), on the library of the `cel` extra.

compiler.py and evaluator.py need the extra, and are imported when the first rule is met.
"""
