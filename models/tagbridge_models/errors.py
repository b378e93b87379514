"""Failures of model code. Each message names the cause and the remedy."""


class ModelError(Exception):
    """The base of every failure that a user can act on."""


class ModelUnavailableError(ModelError):
    """A model's files are missing, damaged or from a newer release."""


class DeviceUnavailableError(ModelUnavailableError):
    """The device that was asked for cannot run the model."""


class TrainingError(ModelError):
    """The data or the parameters do not allow training."""
