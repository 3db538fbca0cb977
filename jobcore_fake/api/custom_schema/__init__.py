"""A CRD's OpenAPI schema: what makes a CRD valid, and how its schema shapes and judges objects."""
