apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-greeter
spec:
  selector:
    app: {{ .Release.Name }}-greeter
  ports:
    - name: http
      port: 80
      targetPort: http
