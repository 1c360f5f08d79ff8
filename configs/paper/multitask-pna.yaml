extends: [multitask-gin.yaml, pna.yaml]
