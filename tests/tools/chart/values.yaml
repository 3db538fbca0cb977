schedule: "0 3 * * *"
port: 80
migration: migrate:1
clusterRole: true
