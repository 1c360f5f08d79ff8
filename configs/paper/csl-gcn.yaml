extends: csl-gin.yaml
model: {backbone: gcn}
