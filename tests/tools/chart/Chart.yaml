apiVersion: v2
name: reports
description: A batch application, with what such a chart usually brings.
version: 1.0.0
