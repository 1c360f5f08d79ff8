extends: [cycles-gin.yaml, pna.yaml]
