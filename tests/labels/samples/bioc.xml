<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE collection SYSTEM "BioC.dtd">
<collection>
<document><id>101</id>
<passage><infon key="type">title</infon><offset>0</offset><text>Naproxen and Sjögren syndrome</text>
<annotation><infon key="type">Chemical</infon><infon key="identifier">MESH:D009288</infon><location offset="0" length="8"/><text>Naproxen</text></annotation>
<annotation><infon key="type">Disease</infon><infon key="identifier"> OMIM:270150</infon><location offset="13" length="16"/><text>Sjögren syndrome</text></annotation>
</passage>
<passage><infon key="type">abstract</infon><offset>30</offset><text>Renal and hepatic failure followed β-blocker use.</text>
<annotation><infon key="type">Disease</infon><infon key="identifier">D051437|D017093</infon><location offset="30" length="25"/><text>Renal and hepatic failure</text></annotation>
<annotation><infon key="type">Chemical</infon><infon key="identifier">-1</infon><location offset="65" length="9"/><text>β-blocker</text></annotation>
<annotation><infon key="type">Disease</infon><infon key="identifier">D051437</infon><infon key="CompositeRole">IndividualMention</infon><location offset="30" length="5"/><location offset="48" length="7"/><text>Renal failure</text></annotation>
</passage>
</document>
<document><id>102</id>
<passage><infon key="type">title</infon><offset>0</offset><text>A variant in gout</text>
<annotation><infon key="type">Disease</infon><infon key="identifier">D006073,D033461</infon><location offset="13" length="4"/><text>gout</text></annotation>
</passage>
<passage><infon key="type">abstract</infon><offset>18</offset><text>We saw c.12+1G&gt;A in one family.</text>
<annotation><infon key="type">Variant</infon><infon key="identifier">c|SUB|G|12+1|A</infon><location offset="25" length="9"/><text>c.12+1G&gt;A</text></annotation>
</passage>
</document>
</collection>
