apiVersion: example.com/v1
kind: TestSuite
metadata:
  name: checkout
spec:
  image: example.com/checkout-tests
  shards: 4
  retries: 1
