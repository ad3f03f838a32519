apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-greeter
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app: {{ .Release.Name }}-greeter
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}-greeter
    spec:
      containers:
        - name: greeter
          image: {{ .Values.image | quote }}
          command: [sh, -c, 'echo "$GREETING" > /tmp/index.html && exec httpd -f -p 8080 -h /tmp']
          env:
            - name: GREETING
              value: {{ .Values.greeting | quote }}
          ports:
            - name: http
              containerPort: 8080
