<?xml version="1.0" encoding="UTF-8"?>
<!-- UDP on 127.0.0.1 and nothing else: the LOCALHOST range alone still listens on every
     interface, and shared memory would leave files in /dev/shm after a kill.
     One unknown tag voids the whole file, so it has only what Fast DDS 2 and 3 spell alike.
     Watchers load it as it is; drone_core/ros/fast_dds.py fits it to a flight. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>loopback</transport_id>
      <type>UDPv4</type>
      <receiveBufferSize>4194304</receiveBufferSize>
      <maxInitialPeersRange>32</maxInitialPeersRange>
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="loopback" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports><transport_id>loopback</transport_id></userTransports>
      <builtin>
        <!-- A new run often meets a watcher only at its next announcement, by default in 3 s. -->
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>50000000</nanosec></leaseAnnouncement>
        </discovery_config>
        <metatrafficUnicastLocatorList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </metatrafficUnicastLocatorList>
        <initialPeersList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </initialPeersList>
      </builtin>
      <!-- WSL2's mirrored loopback loses datagrams over 1472 bytes. This limits what is sent. -->
      <propertiesPolicy>
        <properties>
          <property><name>fastdds.max_message_size</name><value>1400</value></property>
          <!-- ROS matches types by name, and Fast DDS 3.2's type lookup can crash as peers come and go. -->
          <property><name>fastdds.type_propagation</name><value>disabled</value></property>
        </properties>
      </propertiesPolicy>
    </rtps>
  </participant>
</profiles>
