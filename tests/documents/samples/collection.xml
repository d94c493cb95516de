<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE collection SYSTEM "BioC.dtd">
<collection>
  <source>Example</source>
  <document>
    <id>11</id>
    <passage>
      <infon key="type">title</infon><offset>0</offset><text>Gout in Sjögren syndrome</text>
      <annotation id="0">
        <infon key="type">Disease</infon><infon key="MESH">D006073</infon>
        <location offset="0" length="4"/><text>Gout</text>
      </annotation>
    </passage>
    <passage>
      <infon key="type">abstract</infon><offset>25</offset><text>Colchicine | urate both fell.</text>
      <annotation id="1">
        <infon key="type">Chemical</infon><infon key="MESH">D003078</infon>
        <location offset="25" length="10"/><text>Colchicine</text>
      </annotation>
    </passage>
  </document>
</collection>
