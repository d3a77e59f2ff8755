"""The reference functions of Chen and Wang (2003), each with its Fourier transform."""

import numpy as np

from fuzzyplug import Floats


def gaussian(t: Floats) -> Floats:
    return np.exp(-np.square(t))


def gaussian_transform(w: Floats) -> Floats:
    return np.multiply(np.sqrt(np.pi), gaussian(w / 2))


def triangular(t: Floats) -> Floats:
    return np.maximum(1.0 - np.abs(t), 0.0)


def triangular_transform(w: Floats) -> Floats:
    return sinc2(w / 2)


def cauchy(t: Floats) -> Floats:
    return np.reciprocal(1.0 + np.square(t))


def cauchy_transform(w: Floats) -> Floats:
    return np.pi * laplace(w)


def laplace(t: Floats) -> Floats:
    return np.exp(-np.abs(t))


def laplace_transform(w: Floats) -> Floats:
    return 2 * cauchy(w)


def sech(t: Floats) -> Floats:
    decay = laplace(t)  # cosh itself overflows
    return 2 * decay * cauchy(decay)


def sech_transform(w: Floats) -> Floats:
    return np.pi * sech(np.pi * w / 2)


def sinc2(t: Floats) -> Floats:
    return np.square(np.sinc(t / np.pi))


def sinc2_transform(w: Floats) -> Floats:
    return np.pi * triangular(w / 2)
