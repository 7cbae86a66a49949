<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-layerscope-profile">
    <comment>Layerscope profile</comment>
    <sub-class-of type="application/zip"/>
    <generic-icon name="x-office-document"/>
    <glob pattern="*.lsprof"/>
    <!-- A zip archive whose first entry is the header. The priority is above that of zip itself. -->
    <magic priority="70">
      <match type="string" offset="0" value="PK\003\004">
        <match type="string" offset="30" value="layerscope.json"/>
      </match>
    </magic>
  </mime-type>
</mime-info>
