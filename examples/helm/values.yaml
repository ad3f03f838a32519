replicas: 2
image: busybox:1.37
greeting: Hello from Helm
