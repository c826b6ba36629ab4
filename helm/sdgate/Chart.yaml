apiVersion: v2
name: sdgate
description: A gateway that polls SDShare sources once, and pushes their changes to subscribers
type: application
version: 0.2.0
appVersion: v0.2.0
kubeVersion: ">=1.25.0-0"
keywords: [sdshare, rdf, topic-maps, nats]
