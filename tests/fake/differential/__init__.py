"""The same generated requests to the fake and to kube-apiserver. Start at machine.py."""
