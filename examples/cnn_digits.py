"""Find and train a convolutional network for scikit-learn's digits, in 45 seconds."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from sk_metaopt import SwarmArchitectureSearchCNN

digits = load_digits()
X_train, X_test, y_train, y_test = train_test_split(
    digits.images, digits.target, stratify=digits.target, random_state=0
)
search = SwarmArchitectureSearchCNN(max_time=45, random_state=0, verbose=1).fit(X_train, y_train)

print(search.best_architecture_)
print(f"Networks trained: {search.n_iter_}")
print(f"Test accuracy: {(search.predict(X_test) == y_test).mean():.4f}")
