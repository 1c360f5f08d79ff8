extends: multitask-gin.yaml
model: {backbone: gcn}
