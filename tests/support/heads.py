"""Parts that only some heads have."""

POOLER = {"pooler_size": 5, "pooler_vocab_size": 4, "pooler_layers": 2}


def with_a_fitted_bag(model):
    """Fill the bag's buffers too, which `random_model` leaves as they start."""
    if model.bag is not None:
        model.bag.idf.uniform_(0, 3)
        model.bag.shares.uniform_(0.2, 0.8)
    return model
