extends: [csl-gin.yaml, pna.yaml]
