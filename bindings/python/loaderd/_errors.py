"""The exception for each error status of the C interface."""


class Error(RuntimeError):
    """The base of every error that loaderd raises."""


class ArgumentError(Error, ValueError):
    """A description, option or call is wrong."""


class DataError(Error):
    """A sample or a dataset cannot be read."""


class StorageError(DataError, OSError):
    """The storage failed, or its files changed under the run. No sample is replaced for it."""


class StateError(Error, ValueError):
    """A saved state does not fit this loader."""


class WorkerError(Error):
    """A sample kills or stalls its workers."""


class ResourceError(Error):
    """The system refused memory, descriptors or processes."""


class DeviceError(Error):
    """The GPU is absent or failed."""


class SampleIndexError(ArgumentError, IndexError):
    """The dataset has no sample with this index."""


BY_STATUS: dict[int, type[Error]] = {
    -1: ArgumentError,
    -2: DataError,
    -3: StateError,
    -4: WorkerError,
    -5: ResourceError,
    -6: DeviceError,
    -7: Error,
    -8: Error,
    -9: StorageError,
}
