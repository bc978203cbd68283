<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-specviz">
    <comment>specviz run</comment>
    <sub-class-of type="text/plain"/>
    <icon name="specviz"/>
    <glob pattern="*.specviz"/>
    <magic priority="60">
      <match type="string" offset="0:32" value="&quot;specviz-trace&quot;"/>
    </magic>
  </mime-type>
</mime-info>
