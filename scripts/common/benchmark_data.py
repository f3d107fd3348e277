"""The training and test sets of a public data set, as a benchmark case."""

from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from kernelscale.data.catalogue import Dataset
from scripts.common.fits import Case


def split_dataset(dataset: Dataset, seed: int) -> Case:
    """Use the official split. Without one, hold out a random fifth and standardize the columns."""
    if len(dataset.test[1]):
        return Case(*dataset.train, *dataset.test)
    X, X_test, y, y_test = train_test_split(dataset.X, dataset.y, test_size=0.2, random_state=seed)
    scaler = StandardScaler().fit(X)
    return Case(scaler.transform(X), y, scaler.transform(X_test), y_test)


def sample_dataset(dataset: Dataset, max_train_rows: int, max_test_rows: int, seed: int) -> Case:
    """`split_dataset`, truncated to `max_train_rows` and `max_test_rows`."""
    case = split_dataset(dataset, seed)
    train_case, test_case = case.truncate_rows(max_train_rows), case.truncate_rows(max_test_rows)
    return Case(train_case.X, train_case.y, test_case.X_test, test_case.y_test)


def standardize_targets(case: Case) -> Case:
    """Standardize the targets with the training statistics, so that all data sets share C and epsilon."""
    assert case.y is not None and case.y_test is not None
    mean, standard_deviation = case.y.mean(), case.y.std()
    return case._replace(
        y=(case.y - mean) / standard_deviation, y_test=(case.y_test - mean) / standard_deviation
    )
