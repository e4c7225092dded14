title: "Table 10: transformer backbones on Office-31"
columns:
  - {benchmark: office31}
rows:
  "ViT-B, source only":
    runs: [{method: source_only, backbone: vit_base}]
    published: [91.2, 99.2, 100.0, 90.4, 81.1, 80.6, 91.1]
  "ViT-B, SSRT":
    published: [97.7, 99.2, 100.0, 98.6, 83.5, 82.2, 93.5]
  "ViT-B, PMTrans":
    published: [99.1, 99.6, 100.0, 99.4, 85.7, 86.3, 95.0]
  "ViT-B, Jeffreys-DD":
    runs: [{method: jeffreys_shared, backbone: vit_base}]
    published: [98.0±0.2, 99.2±0.0, 100±0.0, 98.6±0.2, 83.5±0.5, 83.9±0.4, 93.9]
  "ViT-B, Jeffreys-DD, mirrored":
    runs: [{method: jeffreys, backbone: vit_base}]
  "Swin-B, source only":
    runs: [{method: source_only, backbone: swin_base}]
    published: [97.0, 99.2, 100.0, 95.8, 82.4, 81.8, 92.7]
  "Swin-B, PMTrans":
    published: [99.5, 99.4, 100.0, 99.8, 86.7, 86.5, 95.3]
  "Swin-B, Jeffreys-DD":
    runs: [{method: jeffreys_shared, backbone: swin_base}]
    published: [98.7±0.2, 99.2±0.0, 100±0.0, 99.2±0.2, 86.1±0.1, 85.6±0.3, 94.8]
  "Swin-B, Jeffreys-DD, mirrored":
    runs: [{method: jeffreys, backbone: swin_base}]
