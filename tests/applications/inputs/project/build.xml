<project name="words" default="jar">
  <path id="classes" path="target/classes:/usr/share/java/junit4.jar"/>
  <target name="jar">
    <mkdir dir="target/classes"/>
    <javac srcdir="main:test" destdir="target/classes" classpathref="classes" includeantruntime="false"/>
    <junit fork="true" haltonfailure="true" printsummary="true">
      <classpath refid="classes"/>
      <test name="WordsTest"/>
    </junit>
    <jar destfile="target/words-1.jar" basedir="target/classes"/>
  </target>
</project>
