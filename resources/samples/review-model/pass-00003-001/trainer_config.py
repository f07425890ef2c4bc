from paddle.trainer_config_helpers import *

settings(batch_size=64, learning_rate=0.003)

word = data_layer("word", size=300)
vectors = embedding_layer(word, size=16, param_attr=ParamAttr(name="word_vectors", is_static=True))
review = pooling_layer(vectors, pooling_type=AvgPooling())
hidden = fc_layer(review, size=32, act=TanhActivation())
hidden = fc_layer(hidden, size=32, act=TanhActivation())
stars = fc_layer(hidden, size=3, act=SoftmaxActivation())
outputs(classification_cost(stars, data_layer("label", size=3)))
