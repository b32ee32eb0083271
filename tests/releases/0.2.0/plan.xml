<?xml version="1.0" encoding="utf-8"?>
<cameraPlan>
  <blocks>
    <block storyTime="500">
      <shotFragments>
        <shotFragment duration="1500" lens="35mm" f-stop="f/4" focus="Anna" shake="0.25">
          <framings><framing framingType="Waist" framingTarget="Anna"/></framings>
          <angle target="Anna" angleSetting="Low"/>
          <direction target="Anna" heading="Toward"/>
          <movements><movement type="Dolly" directive="With" subject="Anna"/></movements>
        </shotFragment>
      </shotFragments>
    </block>
  </blocks>
</cameraPlan>
