/* The native side of Soak.java. */

#include <jni.h>

JNIEXPORT jlong JNICALL Java_Soak_sumNatively(JNIEnv *env, jclass class, jlongArray data) {
    (void) class;
    jobject global = (*env)->NewGlobalRef(env, data);
    jweak weak = (*env)->NewWeakGlobalRef(env, data);
    jsize length = (*env)->GetArrayLength(env, weak);
    jlong sum = 0;
    jlong *elements = (*env)->GetPrimitiveArrayCritical(env, global, NULL);
    for (jsize index = 0; index < length; index++) {
        sum += elements[index];
    }
    (*env)->ReleasePrimitiveArrayCritical(env, global, elements, JNI_ABORT);
    (*env)->DeleteWeakGlobalRef(env, weak);
    (*env)->DeleteGlobalRef(env, global);
    return sum;
}
