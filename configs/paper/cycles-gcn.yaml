extends: cycles-gin.yaml
model: {backbone: gcn}
