"""f-DD inside your own Flax NNX model and loop, from MNIST to scikit-learn's 8×8 digits.

python examples/nnx_digits.py [STEPS]
"""

import sys

import jax
import numpy as np
import optax
from flax import nnx

from fdd_jax import divergences
from fdd_jax.datasets.digits import read_digits
from fdd_jax.losses import fdd_loss, reverse_gradient

STEPS, BATCH = int(sys.argv[1]) if sys.argv[1:] else 1500, 64


class Net(nnx.Module):
    def __init__(self, rngs):
        self.features = nnx.Sequential(
            *(nnx.Linear(8 * 8, 256, rngs=rngs), nnx.relu),
            *(nnx.Linear(256, 128, rngs=rngs), nnx.LayerNorm(128, rngs=rngs), nnx.relu),
        )
        self.classifier = nnx.Linear(128, 10, rngs=rngs)
        self.critic = nnx.Sequential(
            nnx.Linear(128, 128, rngs=rngs), nnx.relu, nnx.Linear(128, 10, rngs=rngs)
        )

    def __call__(self, images, reversal=0.0):
        z = self.features(images.reshape(len(images), -1))
        return self.classifier(z), self.critic(reverse_gradient(z, reversal))


@nnx.jit
def train_step(net, optimizer, source, labels, target, reversal):
    def loss(net):
        on_source, on_target = net(source, reversal), net(target, reversal)
        supervised = optax.softmax_cross_entropy_with_integer_labels(on_source[0], labels).mean()
        return supervised + 0.5 * fdd_loss(*on_source, *on_target, estimator=divergences.chi2)

    optimizer.update(net, nnx.grad(loss)(net))


def load(name, margin):
    """Images of 8×8 pixels, with their margins cut off, and their labels."""
    digits = read_digits(name)
    images = digits.content[:, margin : -margin or None, margin : -margin or None] / 255
    return np.asarray(jax.image.resize(images, (len(images), 8, 8, 1), "linear")), digits.labels.astype(int)


(source, labels), (target, truth) = load("mnist5k", 4), load("optdigits", 0)
# With a reversal of 0, the critic cannot reach the features.
for title, strength in (("Source only", 0.0), ("f-DD", 1.0)):
    net, random = Net(nnx.Rngs(0)), np.random.default_rng(0)
    sgd = optax.sgd(optax.cosine_decay_schedule(0.03, STEPS), momentum=0.9)
    optimizer = nnx.Optimizer(net, optax.chain(optax.clip_by_global_norm(5), sgd), wrt=nnx.Param)
    for step in range(STEPS):
        rows, others = random.choice(len(source), BATCH), random.choice(len(target), BATCH)
        reversal = strength * np.tanh(5 * step / STEPS)
        train_step(net, optimizer, source[rows], labels[rows], target[others], reversal)
    print(f"{title}: {np.mean(net(target)[0].argmax(axis=1) == truth):.1%} on the target")
