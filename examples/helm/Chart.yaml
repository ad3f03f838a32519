apiVersion: v2
name: greeter
description: Serves one greeting over HTTP
version: 0.1.0
