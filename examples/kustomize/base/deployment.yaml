apiVersion: apps/v1
kind: Deployment
metadata:
  name: clock
spec:
  replicas: 1
  selector:
    matchLabels:
      app: clock
  template:
    metadata:
      labels:
        app: clock
    spec:
      containers:
        - name: clock
          image: busybox:1.37
          command: [sh, -c, 'while date; do sleep "$INTERVAL"; done']
          envFrom:
            - configMapRef:
                name: clock
