extends: [zinc-gin.yaml, pna.yaml]
