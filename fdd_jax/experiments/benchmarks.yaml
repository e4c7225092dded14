# The paper's benchmarks, then the same with our recipes. `search` holds the η, or ηγ₁ and ηγ₂, that it tried.
digits:
  title: Digits
  configs: {short: 'short/{task}', full: 'paper/{task}'}
  tasks: &digits
    M→U: {config: mnist_usps}
    U→M: {config: usps_mnist}
  search:
    kl: {eta: [0.75, 1]}
    opt_kl: {eta: [0.75, 1]}
    chi2: {eta: [0.75, 1]}
    opt_chi2: {eta: [0.75, 1]}
    jeffreys_shared:
      gammas: [
        [0, 0.01], [0, 0.5], [0, 0.55], [0.01, 0], [0.01, 0.01], [0.01, 0.5], [0.01, 0.55], [0.5, 0],
        [0.5, 0.01], [0.5, 0.5], [0.5, 0.55], [0.55, 0], [0.55, 0.01], [0.55, 0.5], [0.55, 0.55]]
office31:
  title: Office-31
  configs: {short: short/office31, full: paper/office31}
  tasks: &office31
    A→W: {source: office31/amazon, target: office31/webcam}
    D→W: {source: office31/dslr, target: office31/webcam}
    W→D: {source: office31/webcam, target: office31/dslr}
    A→D: {source: office31/amazon, target: office31/dslr}
    D→A: {source: office31/dslr, target: office31/amazon}
    W→A: {source: office31/webcam, target: office31/amazon}
  search:
    kl: {eta: [3, 4.5, 5.75]}
    opt_kl: {eta: [3, 4.5, 5.75]}
    chi2: {eta: [1, 1.75, 2]}
    opt_chi2: {eta: [1, 1.75, 2]}
    jeffreys_shared:
      gammas: [
        [0, 1], [0, 1.2], [0, 3], [0, 3.75], [0, 4.5], [0, 5], [0, 5.75], [1, 0],
        [1, 1], [1, 1.2], [1, 3], [1, 3.75], [1, 4.5], [1, 5], [1, 5.75], [1.2, 0],
        [1.2, 1], [1.2, 1.2], [1.2, 3], [1.2, 3.75], [1.2, 4.5], [1.2, 5], [1.2, 5.75], [3, 0],
        [3, 1], [3, 1.2], [3, 3], [3, 3.75], [3, 4.5], [3, 5], [3, 5.75], [3.75, 0],
        [3.75, 1], [3.75, 1.2], [3.75, 3], [3.75, 3.75], [3.75, 4.5], [3.75, 5], [3.75, 5.75], [4.5, 0],
        [4.5, 1], [4.5, 1.2], [4.5, 3], [4.5, 3.75], [4.5, 4.5], [4.5, 5], [4.5, 5.75], [5, 0],
        [5, 1], [5, 1.2], [5, 3], [5, 3.75], [5, 4.5], [5, 5], [5, 5.75], [5.75, 0],
        [5.75, 1], [5.75, 1.2], [5.75, 3], [5.75, 3.75], [5.75, 4.5], [5.75, 5], [5.75, 5.75]]
office_home:
  title: Office-Home
  configs: {short: short/office_home, full: paper/office_home}
  tasks:
    Ar→Cl: {source: office_home/art, target: office_home/clipart}
    Ar→Pr: {source: office_home/art, target: office_home/product}
    Ar→Rw: {source: office_home/art, target: office_home/real_world}
    Cl→Ar: {source: office_home/clipart, target: office_home/art}
    Cl→Pr: {source: office_home/clipart, target: office_home/product}
    Cl→Rw: {source: office_home/clipart, target: office_home/real_world}
    Pr→Ar: {source: office_home/product, target: office_home/art}
    Pr→Cl: {source: office_home/product, target: office_home/clipart}
    Pr→Rw: {source: office_home/product, target: office_home/real_world}
    Rw→Ar: {source: office_home/real_world, target: office_home/art}
    Rw→Cl: {source: office_home/real_world, target: office_home/clipart}
    Rw→Pr: {source: office_home/real_world, target: office_home/product}
  search:
    kl: {eta: [3, 3.75, 4.5]}
    opt_kl: {eta: [3, 3.75, 4.5]}
    chi2: {eta: [3, 3.75]}
    opt_chi2: {eta: [3, 3.75]}
    jeffreys_shared:
      gammas: [
        [0, 1], [0, 1.2], [0, 3], [0, 3.75], [0, 4.5], [1, 0], [1, 1], [1, 1.2],
        [1, 3], [1, 3.75], [1, 4.5], [1.2, 0], [1.2, 1], [1.2, 1.2], [1.2, 3], [1.2, 3.75],
        [1.2, 4.5], [3, 0], [3, 1], [3, 1.2], [3, 3], [3, 3.75], [3, 4.5], [3.75, 0],
        [3.75, 1], [3.75, 1.2], [3.75, 3], [3.75, 3.75], [3.75, 4.5], [4.5, 0], [4.5, 1], [4.5, 1.2],
        [4.5, 3], [4.5, 3.75], [4.5, 4.5]]
best_digits:
  title: Digits
  configs: {short: 'best/{task}'}
  tasks: *digits
best_office31:
  title: Office-31, ResNet-50
  configs: {short: best/office31}
  tasks: *office31
best_office31_dinov2:
  title: Office-31, DINOv2-base
  configs: {short: best/office31_dinov2}
  tasks: *office31
best_office31_siglip2:
  title: Office-31, SigLIP 2
  configs: {short: best/office31_siglip2}
  tasks: *office31
