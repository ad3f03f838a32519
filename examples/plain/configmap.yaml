apiVersion: v1
kind: ConfigMap
metadata:
  name: page
data:
  index.html: Hello from Git
