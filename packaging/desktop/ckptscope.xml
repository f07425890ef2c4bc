<?xml version="1.0" encoding="UTF-8"?>
<!-- Only names that mean a checkpoint. Other programs also use .index, .bin, .pt, .pth, .pb, .h5, .msgpack, .npz and .tar. -->
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-ckptscope-archive">
    <comment>ckptscope archive</comment>
    <generic-icon name="package-x-generic"/>
    <magic priority="80">
      <match type="string" offset="0" value="\x89CKPTZ\r\n"/>
    </magic>
    <glob pattern="*.ckptz"/>
  </mime-type>
  <mime-type type="application/x-safetensors">
    <comment>safetensors checkpoint</comment>
    <glob pattern="*.safetensors"/>
  </mime-type>
  <mime-type type="application/x-tensorflow-checkpoint">
    <comment>TensorFlow checkpoint</comment>
    <glob pattern="*.data-?????-of-?????"/>
    <glob pattern="*.ckpt.index"/>
    <glob pattern="*ckpt-*.index"/>
  </mime-type>
  <mime-type type="application/x-pytorch-checkpoint">
    <comment>PyTorch checkpoint</comment>
    <glob pattern="*.distcp"/>
    <glob pattern="pytorch_model*.bin"/>
  </mime-type>
  <mime-type type="application/x-gguf">
    <comment>GGUF model</comment>
    <glob pattern="*.gguf"/>
  </mime-type>
  <mime-type type="application/x-keras-model">
    <comment>Keras model</comment>
    <glob pattern="*.keras"/>
    <glob pattern="*.weights.h5"/>
  </mime-type>
  <mime-type type="application/x-paddle-checkpoint">
    <comment>Paddle checkpoint</comment>
    <glob pattern="*.pdparams"/>
    <glob pattern="*.pdopt"/>
  </mime-type>
  <!-- MindSpore, Lightning and TensorFlow V1 share this one. Its low weight yields to any other claim. -->
  <mime-type type="application/x-model-checkpoint">
    <comment>Machine-learning checkpoint</comment>
    <glob pattern="*.ckpt" weight="30"/>
  </mime-type>
</mime-info>
