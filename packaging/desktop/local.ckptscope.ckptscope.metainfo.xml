<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>local.ckptscope.ckptscope</id>
  <!-- AppStream requires this. It covers this file, and nothing else of the project. -->
  <metadata_license>CC0-1.0</metadata_license>
  <name>ckptscope</name>
  <summary>Inspect, compare and roll back machine-learning checkpoints</summary>
  <description>
    <p>
      Open a training run and see where it went NaN, what changed between two saves and what is damaged. Then
      roll the run back, restore one table or free the disk, with a preview and an undo.
    </p>
    <p>
      It reads and writes the checkpoints of TensorFlow, Keras, DeepRec, PyTorch, JAX, MindSpore and Paddle, and
      safetensors, GGUF and NumPy files, and needs neither the framework nor the model's code.
    </p>
  </description>
  <launchable type="desktop-id">ckptscope.desktop</launchable>
  <provides>
    <binary>ckptscope</binary>
    <mediatype>application/x-ckptscope-archive</mediatype>
    <mediatype>application/x-gguf</mediatype>
    <mediatype>application/x-keras-model</mediatype>
    <mediatype>application/x-model-checkpoint</mediatype>
    <mediatype>application/x-paddle-checkpoint</mediatype>
    <mediatype>application/x-pytorch-checkpoint</mediatype>
    <mediatype>application/x-safetensors</mediatype>
    <mediatype>application/x-tensorflow-checkpoint</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
